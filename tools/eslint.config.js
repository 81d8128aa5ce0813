const js = require('@eslint/js');
const jsdoc = require('eslint-plugin-jsdoc');

module.exports = [
  { ignores: ['internal/server/console/assets/lib/'] },
  js.configs.recommended,
  jsdoc.configs['flat/recommended-error'],
  {
    languageOptions: { sourceType: 'commonjs', globals: { console: 'readonly', process: 'readonly' } },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  {
    // The console's names and types are checked by tsc, which needs only the tags that it cannot infer.
    files: ['internal/server/console/**'],
    languageOptions: { sourceType: 'module' },
    rules: {
      'no-undef': 'off',
      ...Object.fromEntries(['no-undefined-types', 'require-jsdoc', 'require-param', 'require-param-description', 'require-property-description', 'require-yields',
        'require-returns', 'require-returns-description']
        .map((rule) => [`jsdoc/${rule}`, 'off'])),
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'srcdoc', 'dangerouslySetInnerHTML']
        .map((property) => ({ property, message: 'Records must stay text: build elements with h().' }))],
    },
  },
  { files: ['examples/**/*.js'], languageOptions: { sourceType: 'module' } },
];
