// Run from the repository's root, since the example and the driver lie outside this directory.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({ ignores: ["hosts/node/{build,generated,lib}"] }, js.configs.recommended, {
  ignores: ["**/eslint.config.js"],
  extends: [typescript.configs.recommendedTypeChecked, typescript.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
  rules: {
    // tsc checks the JavaScript files too, and knows Node's globals.
    "no-undef": "off",
    "@typescript-eslint/no-floating-promises": [
      "error",
      { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
    ],
  },
});
