/** Settings of an agent. */
export const budgetSettings = {};
/** Settings of a workspace. */
export const workspaceBudgetSettings = {};
