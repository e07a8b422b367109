// The budget itself is the `limit` of the meter `team_spend`, in holdgate.yaml.

@id("agents-may-read")
permit (principal, action == Action::"account", resource);

@id("agents-may-debit")
permit (principal, action == Action::"debit", resource);

@id("low-trust-ceiling")
@reason("Agents below trust 2 stop when the team has spent 40.")
forbid (principal, action == Action::"debit", resource)
when { principal.trust < 2 && context.meters.team_spend.after > 40 };

@id("large-debit")
@reason("A debit above 20 needs someone from finance.")
@approval("finance")
forbid (principal, action == Action::"debit", resource)
when { context.args.amount > 20 };
