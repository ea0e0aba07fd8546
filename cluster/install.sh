#!/bin/bash
# Run by the launcher on every node: installs the wheel in ~/raydib/dist into ~/raydib/env.
set -euo pipefail

wheels=(~/raydib/dist/raydib-*.whl)
if ((${#wheels[@]} != 1)) || [[ ! -f ${wheels[0]} ]]; then
  echo "dist/ must hold one raydib wheel, here and in ~/raydib/dist on the nodes" >&2
  exit 1
fi

python3 -m venv ~/raydib/env
# Ray is pinned, since a node that starts days later must match the head.
~/raydib/env/bin/pip install --quiet "${wheels[0]}[cluster]" ray==2.61.0 "$@"
# pip would keep an earlier build that has the same version number.
~/raydib/env/bin/pip install --quiet --force-reinstall --no-deps "${wheels[0]}"

# The launcher reads ~/.bashrc before each of its commands.
line="export PATH=$HOME/raydib/env/bin:\$PATH"
grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >>~/.bashrc
