"""The records of a made-up shop."""

import random

ITEMS = "hammer wrench ladder bucket shovel lantern helmet rope chisel pallet funnel anvil drill crowbar magnet tarp"
CUSTOMERS = "Ada Boris Chen Dara Emil Farah Gus Hana Ivan Jules Kofi Lena Milo Nora Omar Priya"

_numbers = iter(random.Random(0).sample(range(100, 1000), 900))
SKUS = {item: f"K{next(_numbers)}" for item in ITEMS.split()}
UNITS = {sku: next(_numbers) for sku in SKUS.values()}
SUPPLIERS = {sku: f"S{next(_numbers)}" for sku in SKUS.values()}
ACCOUNTS = {name: f"C{next(_numbers)}" for name in CUSTOMERS.split()}
ORDERS = {account: f"R{next(_numbers)}" for account in ACCOUNTS.values()}
