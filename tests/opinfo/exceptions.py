"""Every check that is known to fail, with its reason. A listed check that passes fails the tests."""

# (operators, checks, reason). Names are separated by spaces, and "*" stands for every check.
EXCEPTIONS = []


def reason(name, check):
    for names, checks, why in EXCEPTIONS:
        if name in names.split() and (checks == "*" or check in checks.split()):
            return why
    return None
