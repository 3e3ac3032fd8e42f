"""Plans, execution logs and the project around them."""
