import { InitialSchema1798848000000 } from './1798848000000-initial-schema.js';
import { Deliveries1798900000000 } from './1798900000000-deliveries.js';
import { Bank1799100000000 } from './1799100000000-bank.js';
import { Console1799200000000 } from './1799200000000-console.js';
import { Watching1799300000000 } from './1799300000000-watching.js';
import { StripeOperations1799400000000 } from './1799400000000-stripe-operations.js';
import { Data1799500000000 } from './1799500000000-data.js';
import { UrgentReadsFirst1799700000000 } from './1799700000000-urgent-reads-first.js';
import { Shortcuts1799800000000 } from './1799800000000-shortcuts.js';
import { StoreDeliveries1799900000000 } from './1799900000000-store-deliveries.js';
import { OwedUnits1800000000000 } from './1800000000000-owed-units.js';
import { WorkQueues1800110000000 } from './1800110000000-work-queues.js';
import { UpgradeSteps1800120000000 } from './1800120000000-upgrade-steps.js';
import { CreditLedger1800300000000 } from './1800300000000-credit-ledger.js';
import { EventBatches1800400000000 } from './1800400000000-event-batches.js';
import { OperatorRecords1800700000000 } from './1800700000000-operator-records.js';
import { Customers1800800000000 } from './1800800000000-customers.js';
import { CustomerViews1800810000000 } from './1800810000000-customer-views.js';
import { Deploys1801000000000 } from './1801000000000-deploys.js';
import { Trials1801100000000 } from './1801100000000-trials.js';
import { ReplaysAndFilters1801200000000 } from './1801200000000-replays-and-filters.js';
import { StatementRecords1801300000000 } from './1801300000000-statement-records.js';
import { Retention1801400000000 } from './1801400000000-retention.js';

export const MIGRATIONS = [
  InitialSchema1798848000000,
  Deliveries1798900000000,
  Bank1799100000000,
  Console1799200000000,
  Watching1799300000000,
  StripeOperations1799400000000,
  Data1799500000000,
  UrgentReadsFirst1799700000000,
  Shortcuts1799800000000,
  StoreDeliveries1799900000000,
  OwedUnits1800000000000,
  WorkQueues1800110000000,
  UpgradeSteps1800120000000,
  CreditLedger1800300000000,
  EventBatches1800400000000,
  OperatorRecords1800700000000,
  Customers1800800000000,
  CustomerViews1800810000000,
  Deploys1801000000000,
  Trials1801100000000,
  ReplaysAndFilters1801200000000,
  StatementRecords1801300000000,
  Retention1801400000000,
];
