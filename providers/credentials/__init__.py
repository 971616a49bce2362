"""Keys and logins: pools, the OS keyring, checks and OAuth."""
