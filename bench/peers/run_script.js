// Runs a pipeline's one script in Node, over a session for each user: node run_script.js PIPELINE INPUT OUTPUT
const fs = require('node:fs');
const readline = require('node:readline');
const Big = require('big.js');

const [pipeline, input, output] = process.argv.slice(2);
const [, script] = /on_transform: \|\n((?: {8}.*\n)+)/.exec(fs.readFileSync(pipeline, 'utf8'));
const transform = new Function('payload', 'session', 'Decimal', 'require', script);

/** @type {Map<string, unknown>} */
const modules = new Map();

/**
 * Spares each call the search for a package.
 * @param {string} name The package.
 * @returns {unknown} Its exports.
 */
function requireOnce(name) {
  if (!modules.has(name)) modules.set(name, require(name));
  return modules.get(name);
}

Big.prototype.toJSON = Big.prototype.toNumber;

/** @type {Map<string, {data: object}>} */
const sessions = new Map();

readline
  .createInterface({ input: fs.createReadStream(input), crlfDelay: Infinity })
  .on('line', (line) => {
    const payload = JSON.parse(line);
    let session = sessions.get(payload.user_id);
    if (session === undefined) {
      session = { data: {} };
      sessions.set(payload.user_id, session);
    }
    transform(payload, session, Big, requireOnce);
  })
  .on('close', () => fs.writeFileSync(output, [...sessions.values()].map((session) => `${JSON.stringify(session.data)}\n`).join('')));
