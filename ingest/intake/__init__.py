"""The one way in: scrubs events, and makes them durable before their sender is answered."""
