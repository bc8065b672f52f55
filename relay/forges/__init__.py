"""Pull requests and checks on GitHub and Gitea, behind one protocol."""
