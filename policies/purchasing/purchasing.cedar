@id("buyers-may-purchase")
@reason("Buyers may check vendors, change their bank details and order from them.")
permit (
  principal in Group::"buyers",
  action in [Action::"check_vendor", Action::"change_bank_details", Action::"place_order"],
  resource
);

// Judged once for each line of the order.
@id("allowed-categories")
@reason("Every line must be in the category office, hardware or software.")
forbid (principal, action == Action::"place_order", resource)
unless { ["office", "hardware", "software"].contains(context.item.category) };

@id("business-hours")
@reason("Orders go out from Monday to Friday, 09:00 to 17:00 Berlin time.")
forbid (principal, action == Action::"place_order", resource)
unless { context.time.weekday <= 5 && context.time.hour >= 9 && context.time.hour < 17 };

// A fact has a value only while it is confirmed: not once it is stale, invalidated or contradicted.
@id("verified-vendor")
@reason("The vendor's bank details must have been confirmed in the last 7 days. Call check_vendor.")
forbid (principal, action == Action::"place_order", resource)
unless { context.facts.bank_verified has value && context.facts.bank_verified.value };

@id("large-order")
@reason("An order above 5,000.00 needs two approvers from procurement.")
@approval("procurement")
forbid (principal, action == Action::"place_order", resource)
when { context.meters.team_purchases.charge > 500000 };

@id("bank-change")
@reason("A change of bank details needs two approvers from procurement.")
@approval("procurement")
forbid (principal, action == Action::"change_bank_details", resource);
