import { ledgerEntity, ledgerId } from "../../../../machines/budget/ledger.ts";
import { addMonths, monthOf } from "../../../../machines/budget/month.ts";
import { reportMonth } from "../../../../machines/budget/report.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { budgetRoutes } from "../../../../schemas/api/budgets.ts";
import type { Handlers } from "./handler.ts";

export const budgetHandlers: Handlers<keyof typeof budgetRoutes> = {
  async "GET /v1/workspaces/{workspace}/budget"({ params: { workspace }, query }, { platform: { entities } }) {
    const present = monthOf(new Date().toISOString());
    const { settings } = await entities.load(workspaceEntity, workspace);
    const reports = Array.from({ length: query.months }, async (_, back) => {
      const month = addMonths(query.month ?? present, -back);
      const ledger = await entities.load(ledgerEntity, ledgerId(workspace, month));
      return reportMonth(ledger, { workspace, month, settings }, month === present);
    });
    return { months: await Promise.all(reports) };
  },
};
