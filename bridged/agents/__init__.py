"""All that is known of each agent's client. The rest of bridged knows moments, notes and projects."""
