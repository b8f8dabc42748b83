"""Under a flat subscription, list prices are not money spent."""

from ingest.ledger.verify import repair, verify


def settle_spend(project_id: int) -> dict[str, int]:
    """A job, for after the switch is flipped: brings the stored requests' spend in line with it."""
    findings = verify(project_id)
    repair(project_id, findings)
    return {"requests changed": len(findings.requests)}
