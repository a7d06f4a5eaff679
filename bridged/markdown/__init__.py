"""What a note's text holds beside its prose: frontmatter, links and the names of files."""
