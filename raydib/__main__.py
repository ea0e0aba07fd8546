from raydib.cli import main

main()
