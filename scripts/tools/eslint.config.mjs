import js from "@eslint/js";
import globals from "globals";

// The dashboard's files are classic scripts that share one scope.
export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: globals.browser },
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: { eqeqeq: "error", "no-eval": "error", "no-implied-eval": "error", "no-var": "error", "prefer-const": "error", strict: ["error", "global"] },
  },
];
