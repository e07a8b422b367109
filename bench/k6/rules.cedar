@id("agents-may-debit")
permit (principal, action, resource);

@id("large-debit")
@approval("finance")
forbid (principal, action == Action::"debit", resource)
when { context.args.amount > 20 };
