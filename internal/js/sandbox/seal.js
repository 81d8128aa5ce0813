// Runs once in each sandbox, before any of the user's code.
(() => {
  // goja's own flat follows a cycle until Go's stack overflows. Written here, it is stopped like any script.
  const { flatMap } = Array.prototype;
  Array.prototype.flat = function flat(depth = 1) {
    return flatMap.call(this, (item) => (depth >= 1 && Array.isArray(item) ? flat.call(item, depth - 1) : [item]));
  };

  // So are proxies and bound functions, which could otherwise call each other uncounted.
  const traps = Object.getOwnPropertyNames(Reflect);
  const counted = (handler) => Object.fromEntries(traps.map((name) => [name, (...args) => (handler[name] ?? Reflect[name]).apply(handler, args)]));
  const NativeProxy = Proxy;
  globalThis.Proxy = function Proxy(target, handler) {
    return new NativeProxy(target, counted(handler));
  };
  Proxy.revocable = (target, handler) => NativeProxy.revocable(target, counted(handler));
  const { bind } = Function.prototype;
  Function.prototype.bind = function (...args) {
    const bound = bind.apply(this, args);
    return function (...rest) {
      return new.target ? new bound(...rest) : Reflect.apply(bound, undefined, rest);
    };
  };

  // goja looks for a cycle of prototypes only among its own objects, and a session's are Weir's.
  const { isPrototypeOf } = Object.prototype;
  const { set: setProto } = Object.getOwnPropertyDescriptor(Object.prototype, '__proto__');
  const acyclic = (set) => (object, prototype) => {
    if (Object(object) === object && (object === prototype || isPrototypeOf.call(object, prototype))) {
      throw new TypeError('an object cannot be its own prototype');
    }
    return set(object, prototype);
  };
  Reflect.setPrototypeOf = acyclic(Reflect.setPrototypeOf);
  Object.setPrototypeOf = acyclic(Object.setPrototypeOf);
  const assignProto = acyclic((object, prototype) => setProto.call(object, prototype));
  Object.defineProperty(Object.prototype, '__proto__', { set(prototype) { assignProto(this, prototype); } });

  const mostBytes = 2 ** 28;
  for (const name of Object.getOwnPropertyNames(globalThis).filter((own) => /^(\w+Array|ArrayBuffer)$/.test(own))) {
    const original = globalThis[name];
    const bounded = function (...args) {
      if ((typeof args[0] === 'object' ? args[0]?.length : args[0]) * (original.BYTES_PER_ELEMENT ?? 1) > mostBytes) {
        throw new RangeError(`${name} would make something too long`);
      }
      return Reflect.construct(original, args, new.target);
    };
    bounded.prototype = original.prototype;
    Object.defineProperty(bounded, 'name', { value: name });
    globalThis[name] = original.prototype.constructor = Object.setPrototypeOf(bounded, Object.freeze(original));
  }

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
