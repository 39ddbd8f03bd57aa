import { InitialSchema1798848000000 } from './1798848000000-initial-schema.js';

export const MIGRATIONS = [InitialSchema1798848000000];
