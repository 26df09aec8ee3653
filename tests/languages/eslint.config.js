import tseslint from "typescript-eslint";

// The scripts of the HTML reference share their top-level names.
const page = { files: ["**/templates/*.js"], languageOptions: { sourceType: "script" } };

export default tseslint.config({ ignores: [".venv", "target"] }, ...tseslint.configs.strict, page);
