"""Under a flat subscription, list prices are not money spent."""

from ingest.ledger.verify import repair, verify


def settle_spend(project_id: int) -> dict[str, int]:
    """Recomputes the stored requests' spend, after the project's subscription was turned on or off."""
    findings = verify(project_id)
    repair(project_id, findings)
    return {"requests_changed": len(findings.requests)}
