"""Where facts about a cloud come from: the live service, or a snapshot in memory."""
