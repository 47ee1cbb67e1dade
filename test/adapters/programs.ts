import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cacheFolder } from "../../infra/home.ts";

/** The makers' packages that hold the programs themselves, so that no install script has to run. */
const PACKAGES = {
  claude: { name: `@anthropic-ai/claude-code-linux-${process.arch}`, version: "2.1.358", file: "claude" },
  opencode: { name: `opencode-linux-${process.arch}`, version: "1.19.5", file: "bin/opencode" },
};

type Program = keyof typeof PACKAGES;

const folderOf = (program: Program) => join(cacheFolder, "adapters", `${program}-${PACKAGES[program].version}`);

export const pathOf = (program: Program) =>
  join(folderOf(program), "node_modules", PACKAGES[program].name, PACKAGES[program].file);

/** Only a whole installation gets the folder's name. */
export async function install(program: Program) {
  if (existsSync(pathOf(program))) return;
  const { name, version } = PACKAGES[program];
  mkdirSync(join(cacheFolder, "adapters"), { recursive: true });
  const cwd = mkdtempSync(`${folderOf(program)}-download-`);
  try {
    writeFileSync(join(cwd, "package.json"), "{}");
    const args = ["install", "--ignore-scripts", "--no-audit", "--no-fund", `${name}@${version}`];
    await execa("npm", args, { cwd, stdio: "inherit" });
    renameSync(cwd, folderOf(program));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
