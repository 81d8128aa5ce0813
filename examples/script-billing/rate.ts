/// <reference path="../../weir.d.ts" />
import moment from 'moment';
import { priceOf } from './tariff';

const now = moment.tz(payload.zone);
if (session.meta.count === 1) {
  session.data = { account: session.key, month: now.format('YYYY-MM'), amount: Decimal(0) };
  session.setTimeout(now.endOf('month'));
}
const price = priceOf(payload.kind, payload.seconds);
session.data.amount = session.data.amount.plus(price);
audit.sum('priced', price);
