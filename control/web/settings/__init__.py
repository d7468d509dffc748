"""The pages under /settings/: your account, the team, notifications, the audit trail and the machine."""
