"""Voice notes: each is transcribed, shown, and handled as a typed message once it is confirmed."""
