@id("agents-may-work")
permit (
  principal,
  action in [
    Action::"read_text_file",
    Action::"list_directory",
    Action::"check_tests",
    Action::"merge",
    Action::"write",
    Action::"post"
  ],
  resource
);

// `format: path` has already refused ".." and relative paths.
@id("write-under-out")
@reason("Write only under /workspace/out.")
forbid (principal, action in Action::"write", resource)
unless { context.args.path like "/workspace/out/*" };

// `used` includes a read that is still running.
@id("no-posting-after-secrets")
@reason("You have read a secret in the last 24 hours, so you cannot post.")
forbid (principal, action in Action::"post", resource)
when { context.meters.secrets_read.used > 0 };

@id("merge-after-tests")
@reason("Merge only a commit whose tests have passed. Call check_tests with this sha first.")
forbid (principal, action == Action::"merge", resource)
unless { context.facts.tests has value && context.facts.tests.value == "success" };

@id("edit-current-version")
@reason("You may not have this file's current version. Read it again, then make your change.")
forbid (principal, action in [Action::"edit_file", Action::"write_file"], resource)
unless { context.facts.file_holder has value && context.facts.file_holder.value == principal.id }
unless { action == Action::"write_file" && context.facts.file_holder.status == "unknown" };

@id("one-write-at-a-time")
@reason("Another write to this file has not ended. Wait a moment, then read the file again.")
forbid (principal, action in [Action::"edit_file", Action::"write_file"], resource)
when { context.meters.writes.held > 0 };
