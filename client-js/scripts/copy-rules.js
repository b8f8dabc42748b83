// The package carries the Python client's rules as a module, which every bundler can load.
import { readFileSync, writeFileSync } from "node:fs";

const rules = readFileSync(new URL("../../client/src/tokenbook_client/rules.json", import.meta.url), "utf8");
const source = `// Made by scripts/copy-rules.js. Do not edit.\nexport const RULES = ${rules.trim()};\n`;
writeFileSync(new URL("../src/rules.ts", import.meta.url), source);
