"""The records of a made-up shop."""

import random

ITEMS = """anvil bucket chisel clamp crowbar drill funnel hammer helmet ladder lantern magnet mallet pallet rope shovel
tarp trowel wrench"""
CUSTOMERS = "Ada Boris Chen Dara Emil Farah Gus Hana Ivan Jules Kofi Lena Milo Nora Omar Priya Rosa Sven Tariq"

_numbers = iter(random.Random(0).sample(range(100, 1000), 900))
SKUS = {item: f"K{next(_numbers)}" for item in ITEMS.split()}
UNITS = {sku: next(_numbers) for sku in SKUS.values()}
SUPPLIERS = {sku: f"S{next(_numbers)}" for sku in SKUS.values()}
ACCOUNTS = {name: f"C{next(_numbers)}" for name in CUSTOMERS.split()}
ORDERS = {account: f"R{next(_numbers)}" for account in ACCOUNTS.values()}
