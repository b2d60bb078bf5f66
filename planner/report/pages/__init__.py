"""What each command says. The terminal and the HTML report show the same page."""
