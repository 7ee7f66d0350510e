"""Programs that the launchers run in the services' virtual environment."""
