import { after, before, beforeEach, describe, test } from 'node:test';
import '@nestjs/core';
import { startLedgerhook } from 'ledgerhook/testing';
import suite from './suite.cjs';

void describe('billing', () =>
  suite(startLedgerhook, { beforeAll: before, afterAll: after, beforeEach, test }));
