// Calls to make of both moments. Run by Node, it prints the real package's results.
const moment = require('moment-timezone');

const instants = [
  '1969-12-31T23:59:59.999Z', '2020-02-29T12:00:00.050Z', '2021-01-03T00:00:00.000Z', '2023-12-31T23:30:15.123Z',
  '2024-01-31T05:06:07.008Z', '2024-03-10T07:30:00.000Z', '2024-03-30T01:30:00.000Z', '2024-03-31T01:30:00.000Z',
  '2024-10-26T00:30:00.000Z', '2024-10-27T00:30:00.000Z', '2024-10-27T01:30:00.000Z', '2024-11-03T06:10:00.000Z', '2025-08-11T22:01:02.999Z',
];
const makers = {
  local: (at) => moment(at),
  utc: (at) => moment.utc(at),
  offset: (at) => moment(at).utcOffset('-03:30'),
  Paris: (at) => moment(at).tz('Europe/Paris'),
  London: (at) => moment.tz(at, 'Europe/London'),
  NewYork: (at) => moment.tz(new Date(at), 'America/New_York'),
  Kolkata: (at) => moment.tz(Date.parse(at), 'Asia/Kolkata'),
};
const periods = ['year', 'quarter', 'M', 'week', 'isoWeek', 'days', 'hour', 'm', 'second', 'ms'];
const parts = ['year', 'quarter', 'month', 'date', 'day', 'weekday', 'isoWeekday', 'dayOfYear', 'week', 'isoWeek', 'hours', 'minute', 'second', 'millisecond'];
const layouts = [
  undefined, 'YYYY-MM-DD HH:mm:ss.SSS Z', 'Y YY YYYYYY Q Qo M Mo MMM MMMM D Do DDD DDDo DDDD', 'd do dd ddd dddd e E w wo ww W WW gg gggg GG GGGG',
  'H h hh k kk m s S SS SSSSSS a A ZZ z zz X x Hmmss', 'LT LTS L l LL ll LLL lll LLLL llll', '[Q]Q [at] \\D T é yyyy',
];
const texts = [
  '2024', '2024-02', '202402', '2024-02-29', '2023-02-29', '20240229', '2024-060', '2024060', '2024-W09', '2024-W09-4', '2020W537', '2021-W53-1',
  '2024-02-29T13', '2024-02-29 13:14', '2024-02-29T13:14:15', '2024-02-29T13:14:15.1', '2024-02-29T13:14:15,123456Z', '20240229T131415+0530',
  '2024-02-29T13:14:15-08:00', '2024-02-29T13:14+01', '2024-02-29T24:00:00', '2024-02-29T24:00:01', '2024-02-29T13:60', '2024-13-01',
  '2024-03-31 02:30', '2024-10-27 02:30', '+012024-02-29', 'Thu, 29 Feb 2024 13:14:15 GMT', 'nonsense', '', null, NaN, 0, 1.7e12,
  [2024], [2024, 1, 29, 13, 14, 15, 16], [2023, 1, 29], { year: 2024, month: 1, day: 29, h: 13 }, { y: 2024, M: 12 },
];
const layoutTexts = [
  ['29/02/2024', 'DD/MM/YYYY'], ['29-2-2024', 'DD/MM/YYYY'], ['30/02/2024', 'DD/MM/YYYY'], ['2/29/24', 'M/D/YY'], ['1.1.69', 'D.M.YY'], ['02/29/24', 'M/D/YYYY'],
  ['20240229131415', 'YYYYMMDDHHmmss'], ['2024-02-29 13:14:15.12', 'YYYY-MM-DD HH:mm:ss.SSS'], ['2024-02-29 13:14:15.123456', 'YYYY-MM-DD HH:mm:ss.SSSSSS'],
  ['Feb 29th 2024, 1:14 pm', 'MMM Do YYYY, h:mm a'], ['february 29 2024 12:00 AM', 'MMMM D YYYY hh:mm A'], ['2024-02-29 13:00 PM', 'YYYY-MM-DD hh:mm A'],
  ['Thursday 29 Feb 2024', 'dddd D MMM YYYY'], ['Fri 29 Feb 2024', 'ddd D MMM YYYY'], ['2024-02-29T13:14:15+05:30', 'YYYY-MM-DDTHH:mm:ssZ'],
  ['2024-02-29 13:14 -0800', 'YYYY-MM-DD HH:mm ZZ'], ['2024-02-29T13:14:15Z', 'YYYY-MM-DD'], ['2024-02', 'YYYY-MM-DD'], ['2024 Q3', 'YYYY [Q]Q'],
  ['2024-366', 'YYYY-DDDD'], ['2023-366', 'YYYY-DDD'], ['2024-09-4', 'GGGG-WW-E'], ['2024 9 4', 'gggg w e'], ['1709212455.5', 'X'], ['1709212455123', 'x'],
  [20240229, 'YYYYMMDD'], ['02/29/2024', 'L'], ['none', 'YYYY'], ['29-02-2024', ['MM-DD-YYYY', 'DD-MM-YYYY']],
  ['2024-02-29 13:14', ['YYYY-MM-DD', 'YYYY-MM-DD HH:mm']], ['2024-02-29T13:14:15Z', moment.ISO_8601], ['29 Feb 2024', moment.ISO_8601],
];

/**
 * Spells a result so that equal text means an equal result.
 * @param {unknown} value What a call returned.
 * @returns {string} Its spelling.
 */
function spell(value) {
  if (moment.isMoment(value)) return `${value.toISOString(true)} ${value.format()}`;
  return typeof value === 'number' ? String(Number(value.toPrecision(13))) : String(JSON.stringify(value));
}

/**
 * Makes the calls that need one moment.
 * @param {(method: string, ...args: unknown[]) => void} call Calls a method of a new copy of it.
 */
function callMethods(call) {
  for (const layout of layouts) call('format', layout);
  for (const method of ['valueOf', 'unix', 'toJSON', 'toString', 'toDate', 'toArray', 'toObject', 'daysInMonth', 'isLeapYear', 'weekYear', 'isoWeekYear',
    'utcOffset', 'isUTC', 'isLocal', 'isDST', 'zoneAbbr', 'tz', 'utc', 'local', 'clone', 'isValid']) call(method);
  for (const part of parts) for (const value of [undefined, 0, 2, 31, -1]) call(part, value);
  for (const period of periods) {
    call('startOf', period);
    call('endOf', period);
    for (const amount of [1, 13, -1, 1.5]) call('add', amount, period);
    call('subtract', '7', period);
    for (const other of [instants[1], instants[4], instants[9]]) {
      for (const method of ['isBefore', 'isSame', 'isSameOrAfter']) call(method, other, period);
      if (period !== 'isoWeek') for (const exact of [false, true]) call('diff', other, period, exact);
      call('isBetween', other, instants[11], period, '[)');
    }
  }
  call('add', { months: 1, days: 1, hours: 1 });
  call('add', moment.duration(36, 'hours'));
  call('set', { date: 31, month: 2, hour: 1 });
  call('month', 'Sep');
  call('day', 'Friday');
  call('utc', true);
  call('utcOffset', 330, true);
  call('utcOffset', -8);
  call('tz', 'Australia/Sydney', true);
}

/** @returns {string[]} A line for each call. */
function results() {
  const lines = [];
  const note = (label, value) => lines.push(`${JSON.stringify(label)} = ${spell(value)}`);
  for (const [name, make] of Object.entries(makers)) {
    for (const at of instants) callMethods((method, ...args) => note([name, at, method, args.filter((arg) => !moment.isDuration(arg))], make(at)[method](...args)));
  }
  for (const text of texts) note(text, [moment(text), moment.utc(text), moment.tz(text, 'Europe/Paris')].map(spell));
  for (const [text, layout] of layoutTexts) {
    note([text, String(layout).length > 40 || layout === moment.ISO_8601 ? 'ISO' : layout],
      [moment(text, layout), moment(text, layout, true), moment.tz(text, layout, 'America/New_York')].map(spell));
  }
  note('parseZone', moment.parseZone('2024-02-29T13:14:15-08:00'));
  note('unix', moment.unix(1709212455.25));
  note('extremes', [moment.min(instants.map((at) => moment(at))), moment.max(moment(0), moment(5))].map(spell));
  for (const duration of [moment.duration(93784005), moment.duration(14, 'months'), moment.duration({ weeks: 1, minutes: 90 })]) {
    for (const method of ['asYears', 'asMonths', 'asWeeks', 'asDays', 'asHours', 'asMinutes', 'asSeconds', 'hours', 'minutes', 'seconds']) note(method, duration[method]());
  }
  return lines;
}

module.exports = results;
