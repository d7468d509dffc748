"""What has happened since a moment, for the overview, the daily digest and `pawl morning`."""
