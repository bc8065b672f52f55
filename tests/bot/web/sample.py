"""One whole iteration in a real repository, from its request to its merge."""

import shlex

from relay import runs
from tests.codex import verdict
from tests.router.features.delivery.shop import COMMIT, DOCUMENTS

REQUEST = "Let the admin export orders as CSV"
QUESTION = "Should the export include refunded orders?"
FAULT = "The export is open to every signed-in user, and not only to admins."
DELIVERY = runs.ToolCalled("1", "deliver", '{"tier": "T2", "summary": "CSV export of orders"}')
RESULT = """\
## Orders export as CSV

| Orders | Time | Memory |
|---|---|---|
| 1,000 | 0.1 s | 12 MB |
| 100,000 | 2.4 s | 14 MB |

Rows are streamed as [RFC 4180](https://example.invalid/rfc4180) describes:

```python
response = export(request, since="2026-01-01")
```
"""
BEFORE = '''\
from shop.models import Order


def recent(request, limit=50):
    """The latest orders, for the admin's list."""
    return Order.objects.all()[:limit]
'''
AFTER = '''\
from shop.csv import stream
from shop.models import Order


def recent(request, limit=50):
    """The latest orders, for the admin's list."""
    return Order.objects.order_by("-placed")[:limit]


def export(request, since=None):
    orders = Order.objects.filter(refunded=False, placed__gte=since).values_list("id", "total")
    return stream(orders.iterator(), name="orders.csv")
'''


async def open_shop(shop):
    shop.sh(f"printf %s {shlex.quote(BEFORE)} > orders.py && {COMMIT}")
    await shop.open(reviewer="claude", smoke_check="true")


async def export_orders(shop):
    """A question, a result, a rejected review, a fix, a passed review and a merge."""
    thread = shop.harness.thread("Export orders")
    options = (runs.Option("No", "totals match the books"), runs.Option("Yes", "with a column"))
    shop.turns.append(("", runs.Asked((runs.Clarification(QUESTION, "", options),))))
    await thread.say(REQUEST)
    await shop.harness.skip(120)

    work = f"printf %s {shlex.quote(AFTER)} > orders.py; {DOCUMENTS}; {COMMIT}"
    done = runs.Ended(runs.Answered(RESULT), runs.Usage(18_400, 0.42))
    fix = f"sed -i 's/^def export/@admin_only\\n&/' orders.py && {COMMIT}"
    fixed = runs.Answered("Only admins can export now.")
    shop.turns += [(work, DELIVERY, done), (fix, DELIVERY, fixed)]
    notes = {"summary": "One fault.", "documents": "Complete.", "questions": "None too many."}
    shop.verdicts += [
        verdict(faults=[{"where": "orders.py", "problem": FAULT}], verdict="reject", **notes),
        verdict(**notes | {"summary": "It does as asked."}),
    ]
    await thread.say("No")
    await shop.harness.skip(300)
    await thread.say("finish iteration")
    assert "orders.py" in shop.sh("git diff --name-only main^ main")
