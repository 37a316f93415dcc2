"""Files and folders. Nothing here builds an environment or an agent."""
