// The script workload as a plain Node program: node node.js INPUT OUTPUT
const fs = require('node:fs');
const readline = require('node:readline');

const [input, output] = process.argv.slice(2);
const results = fs.createWriteStream(output);
/** @type {Map<string, {count: number, total: number}>} */
const sessions = new Map();

readline
  .createInterface({ input: fs.createReadStream(input), crlfDelay: Infinity })
  .on('line', (line) => {
    const { user_id, bytes, timestamp } = JSON.parse(line);
    let session = sessions.get(user_id);
    if (session === undefined) {
      session = { count: 0, total: 0 };
      sessions.set(user_id, session);
    }
    session.total += bytes;
    session.count += 1;
    if (session.count === 100) {
      results.write(`${JSON.stringify({ total: session.total, user_id, timestamp })}\n`);
      sessions.delete(user_id);
    }
  })
  .on('close', () => results.end());
