import { applyPatch } from "./apply-patch.ts";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { find } from "./find.ts";
import { read } from "./read.ts";
import { searchFiles } from "./search-files.ts";
import { search } from "./search.ts";
import type { Tool } from "./tool.ts";
import { write } from "./write.ts";

export const builtInTools: readonly Tool[] = [bash, read, write, edit, applyPatch, search, find, searchFiles];
