// The budgets, and one refund for each order, are limits on the meters in holdgate.yaml.

@id("support-may-refund")
@reason("Support agents may read and refund orders.")
permit (principal in Group::"support", action in [Action::"get_order", Action::"refund"], resource);

@id("large-refund")
@reason("A refund above $200 needs a support lead's approval.")
@approval("support_lead")
forbid (principal, action == Action::"refund", resource)
when { context.args.amount > 20000 };
