// The summary, the grid and the list of clusters: all from one reply of the hub.
import {FIRST_PAGE, linkTo, nameOf} from './address.js';
import {counted, element, number, table} from './dom.js';
import {STATES, badge, countOf, healthOf, mark, tally, wordsFor} from './states.js';

export function summary(grid) {
  const tile = (look, figure, words) =>
    element('li', {class: 'card'}, mark(look), element('strong', {}, figure), element('span', {}, words));
  const problems = countOf(grid.copies, 'bad', 'odd');
  const busy = countOf(grid.copies, 'busy');
  return [
    tile(grid.readyClusters < grid.clusters ? STATES.Failed : STATES.Synced,
         `${number(grid.readyClusters)} of ${number(grid.clusters)}`, 'clusters ready'),
    tile(problems ? STATES.Failed : STATES.Synced, number(problems), problems === 1 ? 'copy with a problem' : 'copies with problems'),
    tile(busy ? STATES.Pending : STATES.Synced, number(busy), 'copies under way'),
    tile(STATES.Synced, number(countOf(grid.copies, 'good')), 'copies synced'),
  ];
}

const nothing = words => element('p', {class: 'nothing'}, words);
const clusterLink = (name, ...content) =>
  element('a', {href: linkTo({view: '', clusters: `kubernetes.io/metadata.name=${name}`, ...FIRST_PAGE}),
                'data-focus': `cluster ${name}`}, content);

function columnHeading(cluster) {
  const health = healthOf(cluster);
  const usual = cluster.ready && !cluster.paused;
  const title = [cluster.name, health.words, cluster.reason].filter(Boolean).join(': ');
  return element('th', {scope: 'col', class: 'cluster', title},
    element('div', {}, element('span', {class: 'name'}, cluster.name), !usual && mark(health, health.words)));
}

function objectRow(row, columns, chosen) {
  const name = nameOf(row);
  const link = element('a', {href: linkTo({object: name}), 'data-focus': name}, row.name);
  const cells = (row.cells ?? []).map((state, i) =>
    element('td', {class: 'cell'}, mark(STATES[state], `${columns[i].name}: ${wordsFor(state)}`)));
  const why = row.worst?.reason && `${row.worst.cluster}: ${row.worst.reason}`;
  return element('tr', {'aria-current': name === chosen && 'true'},
    element('th', {scope: 'row'}, link, element('small', {}, [row.kind ?? row.resource, row.namespace].filter(Boolean).join(' in '))),
    cells,
    element('td', {class: 'copies'}, tally(row.copies), why && element('small', {title: why}, why)));
}

export function objectTable(grid, address) {
  const filtered = ['search', 'resource', 'namespace', 'clusters'].some(name => address[name]);
  if (!grid.clusters && !address.clusters) return nothing('No cluster has joined yet. Add one with kubefed join.');
  if (!grid.rows && address.problems) return nothing('No problems here.');
  if (!grid.rows) return nothing(filtered ? 'No object matches.' : 'There is no object that you may read. Add some with kubectl apply.');
  const columns = grid.columns ?? [];
  return table({class: 'grid', 'aria-label': 'Objects by cluster'}, ['Object', ...columns.map(columnHeading), 'Copies'],
               grid.rows.map(row => objectRow(row, columns, address.object)));
}

function clusterRow(cluster) {
  const health = healthOf(cluster);
  const labels = Object.entries(cluster.labels ?? {}).map(pair => pair.join('=')).map(label =>
    element('a', {class: 'label', href: linkTo({clusters: label, ...FIRST_PAGE}), 'data-focus': `${cluster.name} ${label}`}, label));
  return element('tr', {},
    element('th', {scope: 'row'}, clusterLink(cluster.name, cluster.name),
            element('small', {}, [cluster.version, cluster.nodes && counted(cluster.nodes, 'node')].filter(Boolean).join(', '))),
    element('td', {}, badge(health, health.words), cluster.reason && element('p', {class: 'reason'}, cluster.reason)),
    element('td', {}, labels),
    element('td', {}, tally(cluster.copies)));
}

export function clusterTable(grid) {
  if (!grid.columns) return nothing('No cluster matches.');
  return table({'aria-label': 'Clusters'}, ['Cluster', 'Health', 'Labels', 'Copies'], grid.columns.map(clusterRow));
}

export function pager(what, parameter, offset, size, total) {
  if (!total || !size) return null;
  // At either end it stays a link, so that it keeps the focus.
  const step = (words, to, possible) => element('a', {
    class: 'button', href: linkTo({[parameter]: possible ? to : offset}), 'aria-disabled': !possible && 'true',
    'aria-label': `${words} ${what.toLowerCase()}`, 'data-focus': `${words} ${what}`}, words);
  return element('nav', {'aria-label': `Pages of ${what.toLowerCase()}`},
    `${what} ${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${number(total)}`,
    (total > size || offset > 0) &&
      [step('Previous', Math.max(offset - size, 0), offset > 0), step('Next', offset + size, offset + size < total)]);
}
