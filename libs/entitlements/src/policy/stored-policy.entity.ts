import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { PolicyDocument } from './policy-schema.js';

/** One row for each time that the policy changed. The highest generation is in force. */
@Entity('policies')
export class StoredPolicy {
  @PrimaryColumn('int') generation!: number;
  @Column('json', { name: 'policy' }) document!: PolicyDocument | null;
  @Column('timestamptz') installedAt!: Date;
}
