// node docs/examples/pipeline/model.ts
// Serves a scripted model on loopback, so that the example runs with no key.
import { startScriptedModel } from "../../../test/support/scripted-model.ts";
import { playModel } from "./script.ts";

const { env } = await startScriptedModel(playModel);
console.log("The scripted model is up. Leave it running, and in another terminal:\n");
for (const [name, value] of Object.entries(env)) console.log(`export ${name}=${value}`);
