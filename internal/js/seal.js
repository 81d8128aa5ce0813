// Runs once in each sandbox, before any of the user's code.
(() => {
  // goja cannot stop a built-in function part way, so those that turn one
  // number into that much memory are checked before they start.
  const longest = 2 ** 26;

  /**
   * Makes a method refuse to build something too long.
   * @param {object} owner The object that has the method.
   * @param {string} name The method's name.
   * @param {(self: {length: number}, first: never) => number} lengthOf How long the result would be.
   */
  function bound(owner, name, lengthOf) {
    const original = owner[name];
    owner[name] = function (...args) {
      if (lengthOf(this, args[0]) > longest) {
        throw new RangeError(`${name} would make something too long`);
      }
      return original.apply(this, args);
    };
  }

  const itemSize = 16;
  bound(String.prototype, 'repeat', (text, count) => text.length * count);
  bound(String.prototype, 'padStart', (_, length) => length);
  bound(String.prototype, 'padEnd', (_, length) => length);
  bound(Array.prototype, 'fill', (array) => array.length * itemSize);
  bound(Array, 'from', (_, items) => items?.length * itemSize);

  // goja takes a comparison's -0 for "less", so that -(a - b) would reorder ties.
  for (const name of ['sort', 'toSorted']) {
    const original = Array.prototype[name];
    Array.prototype[name] = function (compare) {
      return original.call(this, typeof compare === 'function' ? (a, b) => +compare(a, b) + 0 : compare);
    };
  }

  // goja ignores a locale and its options, so that a day asked for in one time
  // zone would silently be UTC's.
  for (const { prototype } of [Date, Number, BigInt]) {
    for (const name of Object.getOwnPropertyNames(prototype).filter((own) => own.startsWith('toLocale'))) {
      const original = prototype[name];
      prototype[name] = function (locale, options) {
        if (locale !== undefined || options !== undefined) {
          throw new TypeError(`${name} takes no locale or options, as there is no Intl; use moment.tz(date, zone).format(layout) or toFixed`);
        }
        return original.call(this);
      };
    }
  }

  // What one record left in a global would be seen only by the records of the
  // same worker. Prototypes are closed and not frozen, because a frozen property
  // cannot be overridden by assignment, as in `error.name = 'Late'`.
  delete globalThis.GoError;
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    Object.preventExtensions(globalThis[name]?.prototype);
    Object.freeze(globalThis[name]);
  }
})();
