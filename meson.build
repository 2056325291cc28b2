project('hardshim', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')

cpu = host_machine.cpu_family() == 'x86' ? 'i386' : host_machine.cpu_family()
if cpu not in ['x86_64', 'i386', 'aarch64']
  error('hardshim has no port to the processor "@0@"; it supports x86-64, i386 and aarch64'.format(cpu))
endif
if cpu != 'i386' and cc.sizeof('long') != 8
  error('hardshim has no port to "@0@" with 32-bit pointers'.format(cpu))
endif
if get_option('command') and cpu == 'i386'
  error('the hardshim command has no port to "@0@"; -Dcommand=false builds the libraries'.format(cpu))
endif
if not cc.has_function('_dl_find_object')
  error('hardshim needs glibc 2.35 or later')
endif
# Before 2.36, dlsym(RTLD_NEXT) finds the oldest version of fopen and others.
if cpu == 'i386' and not cc.has_function('arc4random')
  error('hardshim needs glibc 2.36 or later on i386')
endif

add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wformat=2', '-Wvla', '-Wstrict-prototypes',
  cc.get_supported_arguments('-fstack-clash-protection',
                             cpu == 'aarch64' ? '-mbranch-protection=standard' : '-fcf-protection'),
  language: 'c')
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,-z,separate-code', language: 'c')

root_include = include_directories('.')
public_include = include_directories('include')
private_libdir = get_option('libdir') / 'hardshim'

# For all that is installed. glibc warns of a level of fortification that the compiler lacks.
fortify = cc.has_function('__builtin_dynamic_object_size') ? '3' : '2'
hardening = ['-fstack-protector-strong', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=' + fortify]
hardening += cc.get_supported_arguments(
  '-ftrivial-auto-var-init=zero', '-fzero-call-used-regs=used-gpr', '-fstrict-flex-arrays=3',
  '-fno-strict-aliasing', '-fno-strict-overflow', '-fno-delete-null-pointer-checks')

# For code that runs inside other programs. Large-file macros would rename the functions we define.
preload_args = hardening + [
  '-U_FILE_OFFSET_BITS', '-U_TIME_BITS',
  '-ftls-model=initial-exec', '-ffunction-sections', '-fasynchronous-unwind-tables',
  '-Wmissing-prototypes', '-Wframe-larger-than=1024',
]
# Outlined atomics would add a constructor, and a copy of each operation, to every library.
preload_args += cpu == 'aarch64' ? ['-mno-outline-atomics'] : ['-fno-plt']
# System calls dwarf this code's own time, and every process maps it.
preload_small = ['optimization=s']
# Never unloaded, so they need none of the start files' destructor code.
preload_link_args = ['-Wl,-z,nodelete', '-nostartfiles', '-Wl,--gc-sections',
                     '-Wl,-T,' + meson.current_source_dir() / 'common/preload/layout.ld']
exports_map = cpu == 'i386' ? 'exports-i386.map' : 'exports.map'

subdir('common')
subdir('libraf')
subdir('libraceguard-lite')
subdir('libmktemp-doctored')
subdir('libtxn')
if get_option('tests')
  subdir('tests')
  if cpu == 'x86_64'
    subdir('bench')
  endif
endif
if get_option('command')
  subdir('hardshim')
  subdir('docs')
endif
