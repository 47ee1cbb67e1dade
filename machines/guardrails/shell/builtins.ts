import { ANY, isKnown, readArguments } from "../words.ts";
import { assign, enter, forget, lookUp, type State } from "./state.ts";
import { isPipe } from "./wrappers.ts";

/** The state that a builtin leaves. Other commands leave it as it is. */
export function afterBuiltin([name, ...args]: readonly string[], stdin: string, state: State): State {
  switch (name) {
    case "cd":
    case "pushd": {
      const [folder = lookUp(state, "HOME")?.[0] ?? ANY] = readArguments(args).operands;
      return folder === "-" ? goBack(state) : enter(state, folder);
    }
    case "popd":
      return goBack(state);
    case "read": {
      const { operands, values } = readArguments(args, "-a -d -i -n -N -p -t -u");
      // One line of a list of names is such a name, and it is all that a single variable gets.
      const isOneName = operands.length === 1 && !isKnown(stdin) && !/\s/.test(stdin);
      return isOneName
        ? assign(state, operands[0] ?? "", [stdin])
        : forget(state, [...operands, ...values("-a"), "REPLY"]);
    }
    case "mapfile":
    case "readarray":
    case "getopts":
    case "unset":
      return forget(state, args);
    case "printf":
      return forget(state, readArguments(args, "-v", { leading: true }).values("-v"));
    case "shift":
      return assign(
        state,
        "@",
        args.length === 0 && !lookUp(state, "1")?.includes(ANY) ? lookUp(state, "@")?.slice(1) : [ANY],
      );
    case "set": {
      const { operands } = readArguments(args, "-o", { leading: true });
      return operands.length > 0 && !operands[0]?.startsWith("+") ? assign(state, "@", operands) : state;
    }
    default:
      return state;
  }
}

function goBack(state: State): State {
  return { ...state, cwds: state.earlierCwds.at(-1) ?? [ANY], earlierCwds: state.earlierCwds.slice(0, -1) };
}

/** The text that a builtin runs in this shell, at once or later. */
export function scriptsOfBuiltin([name, ...args]: readonly string[]): { now?: string; later?: string[] } {
  const operands = args[0] === "--" ? args.slice(1) : args;
  switch (name) {
    case "eval":
      return { now: operands.join(" ") };
    case "source":
    case ".":
      return isPipe(operands[0] ?? "") ? { now: ANY } : {};
    case "trap":
      return operands.length > 1 && !operands[0]?.startsWith("-") ? { later: operands.slice(0, 1) } : {};
    case "alias":
      // Whatever follows an alias where it is used is added to it.
      return {
        later: operands
          .filter((word) => word.includes("="))
          .map((word) => `${word.slice(word.indexOf("=") + 1)} "$unknown"`),
      };
    default:
      return {};
  }
}
