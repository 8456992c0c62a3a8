"""A file of support tickets with three labels, and a model that knows each ticket's label."""

import csv
import re

LABELS = ("allow", "escalate", "deny")
CATEGORIES = ("billing", "abuse")


def write_tickets(path, count, labels=LABELS):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label", "category"])
        for n in range(count):
            text = f"Ticket {n}: Sarah says that her parcel arrived damaged yesterday morning."
            writer.writerow([f"T-{n}", text, labels[n % len(labels)], CATEGORIES[n // 3 % 2]])
    return str(path)


def ticket(request):
    """The number of the ticket that is asked about. A typo may have hit the word before it."""
    return int(re.findall(r"(?m)^\w+ (\d+):", request.text.partition("Summary 1:")[0])[-1])


def offered(request):
    return re.split(", | or ", re.findall(r"Final Answer: <(.*)>", request.text)[-1])


def verdict(label):
    return f"Confidence: 0.8\nFinal Answer: {label}"


def knowing(request):
    if "Final Answer: <" not in request.prompt:
        return "Best summary: 1"
    return verdict(LABELS[ticket(request) % 3])


def careless(request):
    """Always right, except that a prompt with BAD in it gets every other ticket wrong."""
    number = ticket(request)
    return verdict(LABELS[(number + ("BAD" in request.text and number % 2 == 0)) % 3])
