-- Whoever has used an earlier release is told once of the sandbox. `init` tells a new user.
INSERT INTO marks SELECT 'sandbox_untold', 1 WHERE EXISTS (SELECT 1 FROM lanes);
