# Words and phrases that point to a team. They match whole words, in any case.
account: [account, password, log in, login, sign in, username, profile, locked, email address]
billing: [invoice, charge, charged, card, payment, receipt, bill, billed, vat, price]
delivery: [parcel, package, courier, tracking, delivery, delivered, shipping, shipped, arrive]
fault: [broken, cracked, faulty, leaks, stopped, noise, damaged, repair, warranty, not working]
returns: [return, returns, exchange, refund, send back, swap, size, changed my mind]
