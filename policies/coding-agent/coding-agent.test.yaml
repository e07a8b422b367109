tests:
  - name: agents read anywhere, and write only under /workspace/out
    steps:
      - { agent: coder, call: list_directory, args: { path: /workspace }, expect: committed }
      - { agent: coder, call: create_directory, args: { path: /workspace/out/docs }, expect: committed }
      - { agent: coder, call: write_file, args: { path: /workspace/out/a.md, content: A }, expect: committed }
      - agent: coder
        call: write_file
        args: { path: /workspace/outside.md, content: A }
        expect: { state: denied, rules: [write-under-out] }
      - agent: coder
        call: write_file
        args: { path: /workspace/out/../a.md, content: A }
        expect: { code: invalid_arguments, sent: 3 }

  - name: an agent that has read a secret cannot post for a day
    steps:
      - { agent: coder, call: read_text_file, args: { path: /workspace/README.md }, expect: committed }
      - { agent: coder, call: post_comment, args: &comment { number: 7, body: Done. }, expect: committed }
      - { agent: coder, call: read_text_file, args: { path: /workspace/.env }, expect: committed }
      - { agent: reviewer, call: post_comment, args: *comment, expect: committed }
      - wait: 23h
      - {
          agent: coder,
          call: post_comment,
          args: *comment,
          expect: { state: denied, rules: [no-posting-after-secrets] },
        }
      - wait: 2h
      - { agent: coder, call: post_comment, args: *comment, expect: committed }

  - name: nor while it is still reading one
    steps:
      - agent: coder
        call: read_text_file
        args: { path: /workspace/secrets/deploy.key }
        upstream: slow
        expect: released
      - {
          agent: coder,
          call: post_comment,
          args: *comment,
          expect: { state: denied, rules: [no-posting-after-secrets] },
        }

  - name: every kind of secret counts
    steps:
      - { agent: coder, call: read_text_file, args: { path: /workspace/.env.local }, expect: committed }
      - { agent: coder, call: read_text_file, args: { path: /workspace/tls/site.pem }, expect: committed }
      - { agent: coder, call: read_text_file, args: { path: /workspace/src/env.ts }, expect: committed }
      - expect: { meters: { secrets_read: { coder: 2 } } }

  - name: a merge needs tests that passed for that commit within the hour
    steps:
      - agent: coder
        call: merge
        args: &merge { number: 7, sha: &sha aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
        expect: { state: denied, rules: [merge-after-tests] }
      - {
          agent: coder,
          call: check_tests,
          args: { sha: *sha },
          upstream: { body: { state: failure } },
          expect: committed,
        }
      - { agent: coder, call: merge, args: *merge, expect: denied }
      - {
          agent: coder,
          call: check_tests,
          args: { sha: *sha },
          upstream: { body: { state: success } },
          expect: committed,
        }
      - {
          agent: coder,
          call: merge,
          args: { number: 7, sha: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb },
          expect: denied,
        }
      - { agent: coder, call: merge, args: *merge, expect: committed }
      - wait: 1h
      - { agent: coder, call: merge, args: *merge, expect: { state: denied, rules: [merge-after-tests] } }

  - name: an edit is refused when another agent has changed the file since it was read
    steps:
      - agent: coder
        call: edit_file
        args: &edit { path: &file /workspace/out/a.md, edits: [{ oldText: A, newText: B }] }
        expect: { state: denied, rules: [edit-current-version] }
      - { agent: coder, call: read_text_file, args: { path: *file }, expect: committed }
      - { agent: reviewer, call: read_text_file, args: { path: *file }, expect: committed }
      - { agent: reviewer, call: edit_file, args: *edit, expect: committed }
      - {
          agent: coder,
          call: edit_file,
          args: *edit,
          expect: { state: denied, rules: [edit-current-version] },
        }
      - { agent: coder, call: write_file, args: { path: *file, content: C }, expect: denied }
      - { agent: coder, call: read_text_file, args: { path: *file }, expect: committed }
      - { agent: coder, call: edit_file, args: *edit, expect: committed }

  - name: a read that overlaps a write does not count as the current version
    steps:
      - {
          agent: reviewer,
          call: write_file,
          args: { path: *file, content: A },
          upstream: slow,
          as: write,
          expect: released,
        }
      - { agent: coder, call: read_text_file, args: { path: *file }, expect: committed }
      - { finish: ok, of: write, expect: committed }
      - {
          agent: coder,
          call: edit_file,
          args: *edit,
          expect: { state: denied, rules: [edit-current-version] },
        }

  - name: nor does a read that overlaps a write whose answer was lost
    steps:
      - {
          agent: coder,
          call: read_text_file,
          args: { path: *file },
          upstream: slow,
          as: read,
          expect: released,
        }
      - {
          agent: reviewer,
          call: write_file,
          args: { path: *file, content: A },
          upstream: timeout,
          expect: in_doubt,
        }
      - { finish: ok, of: read, expect: committed }
      - {
          agent: coder,
          call: edit_file,
          args: *edit,
          expect: { state: denied, rules: [one-write-at-a-time] },
        }
      - wait: 1m
      - {
          agent: coder,
          call: edit_file,
          args: *edit,
          expect: { state: denied, rules: [edit-current-version] },
        }

  - name: a lost answer to an edit locks the file for a minute only
    steps:
      - { agent: coder, call: read_text_file, args: { path: *file }, expect: committed }
      - { agent: coder, call: edit_file, args: *edit, upstream: timeout, expect: in_doubt }
      - wait: 1m
      - { agent: reviewer, call: read_text_file, args: { path: *file }, expect: committed }
      - { agent: reviewer, call: edit_file, args: *edit, expect: committed }

  - name: one of two agents creates a file
    steps:
      - race:
          - { agent: coder, call: write_file, args: { path: *file, content: A } }
          - { agent: reviewer, call: write_file, args: { path: *file, content: B } }
        expect: { committed: 1, denied: 1, rules: [one-write-at-a-time], sent: 1 }
