/// <reference path="../../weir.d.ts" />
import moment from 'moment';
import { priceOf } from './tariff';

if (session.meta.count === 1) {
  session.data = { account: payload.account, month: payload.month, amount: Decimal(0) };
  session.setTimeout(moment.tz(payload.zone).endOf('month'));
}
const price = priceOf(payload.kind, payload.seconds);
session.data.amount = session.data.amount.plus(price);
audit.sum('priced', price);
