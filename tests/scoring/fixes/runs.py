"""Short ways to write a session's events."""


def user(text):
    return {"kind": "user", "text": text}


def agent(text):
    return {"kind": "agent", "text": text}


def works(call, output="", tool="shell"):
    return {"kind": "tool", "tool": tool, "input": call, "output": output, "ok": True}


def fails(call, output, tool="shell"):
    return {**works(call, output, tool), "ok": False}


def ends(outcome):
    return {"kind": "outcome", "outcome": outcome}


def placed(events, session, subject="fleet", start=0):
    return [
        {"subject": subject, "session": session, "id": f"{session}.{position}", **event}
        for position, event in enumerate(events, start)
    ]


NO_TABLE = fails("SELECT total FROM invoices WHERE year = 2024", "no such table: invoices", "sql")
LISTING = works("SHOW TABLES", "billing_documents, clients", "sql")
RIGHT_TABLE = works("SELECT total FROM billing_documents WHERE year = 2024", "1200", "sql")
INVOICES = [user("Add up the invoices of 2024"), NO_TABLE, LISTING, RIGHT_TABLE]

EXPIRED = "x509: certificate has expired or is not yet valid"
CERTIFICATE = [
    user("Publish the documentation site"),
    fails("rclone sync site/ web:docs", EXPIRED),
    works("certbot renew", "renewed"),
    works("rclone sync site/ web:docs", "Transferred: 40"),
]
FULL_DISK = [
    user("Deploy the billing service to staging"),
    fails("docker compose up", "ENOSPC: no space left on device"),
    works("docker system prune", "reclaimed 9GB"),
    works("docker compose up", "started"),
]
